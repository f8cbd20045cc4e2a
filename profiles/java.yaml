# Java, with Maven and Gradle.
extends: tools
filesystem:
  # These matter where another layer hides home.
  allowRead:
    # Version managers.
    - ~/.sdkman
    - ~/.jenv
    - ~/.jdks
    - ${env:JAVA_HOME}
    # The user's caches, but not the settings beside them, which may hold passwords.
    - ~/.m2/repository
    - ~/.m2/wrapper
    - ~/.gradle/caches
    - ~/.gradle/wrapper
    - ${env:GRADLE_USER_HOME}/caches/modules-2
    - ${env:GRADLE_USER_HOME}/wrapper
  seedCache:
    # The user's settings still apply, unless a layer hides them.
    - from: ${home}/.m2/settings.xml
      to: maven/.m2/settings.xml
      link: .
    - from: ${home}/.gradle/gradle.properties
      to: gradle/gradle.properties
      link: .
    # Maven writes over a snapshot, and never changes a release.
    - from: ${home}/.m2/repository
      to: maven/.m2/repository
      when: [pom.xml, "*/pom.xml"]
      link: ["*.jar", "*.zip", "*.pom", "*.sha1"]
      copy: "*-SNAPSHOT*"
    - from: ${home}/.m2/wrapper
      to: maven/.m2/wrapper
      when: mvnw
      link: dists/*/*
    # Gradle rewrites its index, and never changes a download.
    - from: ["${env:GRADLE_USER_HOME}/caches/modules-2", "${home}/.gradle/caches/modules-2"]
      to: gradle/caches/modules-2
      when: ["*.gradle", "*.gradle.kts"]
      link: files-*/*/*/*/*
      skip: ["*.lock", gc.properties]
    - from: ["${env:GRADLE_USER_HOME}/wrapper", "${home}/.gradle/wrapper"]
      to: gradle/wrapper
      when: gradlew
      link: dists/*/*/gradle-*
      copy: ["*.lck", "*.ok"]
environment:
  setExpanded:
    # Maven has no variable for its folder, which it looks for in user.home.
    MAVEN_OPTS: -Duser.home=${cache}/maven ${env:MAVEN_OPTS}
    MAVEN_USER_HOME: ${cache}/maven/.m2
    GRADLE_USER_HOME: ${cache}/gradle
