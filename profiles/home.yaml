# Hides your home and other users' homes, and gives the project a lasting home of its own.
filesystem:
  # To have the real home back, set this to false in a later layer, or give --real-home.
  privateHome: true
