"""Check that this machine can debug Mono programs, and say how to mend what it lacks."""

import argparse
lazy import json

lazy import msgspec

lazy from mono_dap.cli.checks import examine


def declare(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Each engine is tried on a small program in a temporary folder. An error means that debugging with"
        " the default engine will not work, and makes the exit status 1. A warning limits some feature."
    )
    parser.add_argument("app", metavar="APP", nargs="?", help="also check the symbols of this .exe or .dll")
    parser.add_argument("--runtime", metavar="PATH", help="the mono executable (default: mono on PATH)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(options: argparse.Namespace) -> int:
    findings = []
    for finding in examine(options.runtime, options.app):
        findings.append(finding)
        if not options.json:
            print(f"{finding.status:8} {finding.name:14} {finding.message}", flush=True)
    statuses = [finding.status for finding in findings]
    errors, warnings = statuses.count("error"), statuses.count("warning")
    if options.json:
        print(json.dumps({"ok": not errors, "checks": msgspec.to_builtins(findings)}), flush=True)
    else:
        verdict = "Not ready to debug" if errors else "Ready to debug"
        print(f"\n{verdict} (errors: {errors}, warnings: {warnings}).", flush=True)
    return 1 if errors else 0
