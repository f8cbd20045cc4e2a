# Everyday work on a project: every toolchain runs, and your home and keys are hidden.
extends: [secrets, home, project, node, python, rust, go, java, c, browser]
