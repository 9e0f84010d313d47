"""`python -m mono_dap` is the `mono-dap` command."""

import sys

from mono_dap.cli import main

sys.exit(main())
