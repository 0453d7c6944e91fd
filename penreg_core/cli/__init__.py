"""The command line. Results go to standard output, notes to standard error."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

from penreg_core.cli.arguments import make_parser
from penreg_core.errors import PenRegError
from penreg_core.parallel import use_workers

_MODULES = dict.fromkeys(("fit", "compare", "bootstrap"), "commands")
_MODULES |= {"simulate": "simulate", "predict": "publishing", "report": "publishing"}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    args = make_parser().parse_args(argv)
    try:
        use_workers(args.workers, args.scheduler)
        if args.scheduler:
            print(f"Work, with its data, goes to the cluster at {args.scheduler}.", file=sys.stderr)
        # Imported here, so that --help and the launcher do not wait for the solvers.
        if args.command is None:
            from penreg_core.cli.launcher import launch

            launch(args.port, not args.no_browser, args.serve, args.listen)
        else:
            from penreg_core.solvers.compiled import COMPILING, before_compiling
            from penreg_core.solvers.threads import one_thread

            before_compiling(lambda: print(COMPILING, file=sys.stderr))
            with one_thread():
                getattr(import_module(f"{__name__}.{_MODULES[args.command]}"), args.command)(args)
    except PenRegError as error:
        from penreg_core.cli.output import explanation

        print(f"penreg: {explanation(error, hasattr(args, 'accept'))}", file=sys.stderr)
        return 2
    except MemoryError:
        print(
            "penreg: This computer ran out of memory. Use fewer rows or columns.", file=sys.stderr
        )
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        sys.stdout = io.StringIO()  # the reader has gone; nothing is left to flush
    return 0
