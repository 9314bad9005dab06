#!/usr/bin/env python
from chat.management.cli import main

if __name__ == "__main__":
    main()
