"""`python -m dentalscan` is the `dentalscan` command."""

import sys

from dentalscan.cli.main import main

sys.exit(main())
