"""`python -m penreg_core` is the same as `penreg`."""

from penreg_core.cli import main

raise SystemExit(main())
