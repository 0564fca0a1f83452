import sys

from kindpull._cli.main import main

sys.exit(main())
