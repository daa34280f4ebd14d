"""The normal-cycle paper's section 4.2: the same registration on whole and on compressed normal cycles.

    python docs/compressed_matching.py SPHERE TARGET

The target's longest side should be about 5, since the paper's widths are absolute.
"""

import argparse

from homolog.engine import RegistrationSettings, load, register

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("source", type=load)
parser.add_argument("target", type=load)
parser.add_argument("-m", type=int, default=10_000)
parser.add_argument("--iterations", type=int, default=500)
options = parser.parse_args()

print("| Matching | Seconds | Iterations | Mean distance | Hausdorff | Least Jacobian |\n|---|---|---|---|---|---|")
for m in (0, options.m):
    register(options.source, options.target, RegistrationSettings(preset="paper", m=m, iterations=1))  # Compiles.
    settings = RegistrationSettings(preset="paper", m=m, iterations=options.iterations)
    report = register(options.source, options.target, settings).report
    figures = f"{report.mean_distance:.2g} | {report.hausdorff:.2g} | {report.min_jacobian:.2g}"
    print(f"| {f'm = {m:,}' if m else 'Whole'} | {report.seconds:.1f} | {report.iterations} | {figures} |", flush=True)
