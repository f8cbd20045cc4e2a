# Headless browsers, as Playwright, Puppeteer and Cypress start them.
extends: tools
filesystem:
  # These matter where another layer hides home.
  allowRead:
    # The browsers that these tools have downloaded.
    - ~/.cache/ms-playwright
    - ~/Library/Caches/ms-playwright
    - ~/.cache/puppeteer
    - ~/.cache/Cypress
    # Chromium counts processors, and finds fonts.
    - /sys/devices/system/cpu
    - ~/.local/share/fonts
  seedCache:
    # These look for their browsers under XDG_CACHE_HOME.
    - from: ${home}/.cache/ms-playwright
      to: ms-playwright
      link: "*-[0-9]*"
    - from: ${home}/.cache/Cypress
      to: Cypress
      link: "[0-9]*"
environment:
  setExpanded:
    # Chromium keeps its crash reports here even when it is given a profile folder.
    CHROME_CONFIG_HOME: ${cache}/chromium
ignoreViolations:
  "*":
    # Chromium tries to reset its memory counters, and to make a folder for the system's extensions.
    - /clear_refs
    - /chromium/extensions
    # Fontconfig tries to refresh the system's cache of fonts before it keeps one of its own.
    - /var/cache/fontconfig
    - ~/.fontconfig
    # Chromium asks for a route to this address, to learn whether there is IPv6. It sends nothing.
    - "[2001:4860:4860::8888]:443"
