"""Run the command line with ``python -m fsframework``."""

from fsframework.cli.app import main

if __name__ == "__main__":
    main()
