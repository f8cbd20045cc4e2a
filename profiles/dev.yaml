# Everyday work on a project: every toolchain runs, and no secret can be read.
extends: [secrets, home, project, node, python, rust, go, java, c, browser]
