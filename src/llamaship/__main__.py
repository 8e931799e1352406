import sys

from llamaship.cli import main

sys.exit(main())
