import sys

from llamaship.cli.main import main

sys.exit(main())
