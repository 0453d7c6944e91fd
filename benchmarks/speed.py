"""Every timing, beside its peer and from one run. Name some sections to run only those."""

import argparse

import dashboard
import intake
import outcomes
import paper_tables
import solvers
import validating
import workflows

SECTIONS = {
    "solvers": solvers.main,
    "outcomes": outcomes.main,
    "validation": validating.main,
    "workflows": workflows.main,
    "paper": lambda args: paper_tables.speed(args.seed),
    "reading": lambda _: intake.main(),
    "browser": dashboard.main,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=1)
    solvers.add_options(parser)
    given = parser.parse_args()
    for section in given.sections or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        SECTIONS[section](given)
