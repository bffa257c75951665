# Goes after a stack's own file, for a historian that takes core-data's place. core-data's database is left as it is.
services:
  core-data:
    # Other services depend on it, so it stays in the stack, with no container.
    scale: 0
