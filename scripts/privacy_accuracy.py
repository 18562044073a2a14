"""The error of a 360 x 180 map under differential privacy, with a row as the unit."""

from fractions import Fraction

import numpy as np

import fedvis_app
from scripts.points import CHART, counts, load_points, points_parser, relative_error
from tasks.privacy.differential.noise import Noise


def main() -> None:
    parser = points_parser(__doc__)
    parser.add_argument("--epsilon", type=float, nargs="+", default=[1.0, 0.1])
    parser.add_argument("--sites", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3, help="runs to average")
    options = parser.parse_args()
    points = load_points(options)
    pooled, sites = points.pooled(), points.deal(options.sites)

    def error(epsilon: float, min_count: int) -> float:
        spec = points.spec()
        spec["privacy"] = {"epsilon": epsilon}
        spec["charts"][CHART]["min-count"] = min_count
        runs = (fedvis_app.run(spec, sites) for _ in range(options.repeats))
        return float(np.mean([relative_error(counts(run), pooled) for run in runs]))

    print(f"{points.name}: {pooled.sum():,.0f} rows on the map, {options.sites} sites")
    print("epsilon  min-count 3  min-count 0  clamped at zero")
    for epsilon in options.epsilon:
        noise = Noise(1 / Fraction(str(epsilon)), options.sites, coalition=1)
        noisy = pooled.ravel() + sum(noise.share(pooled.size) for _ in sites)
        clamped = relative_error(np.maximum(noisy, 0), pooled.ravel())
        print(f"{epsilon:7g}{error(epsilon, 3):13.1%}{error(epsilon, 0):13.1%}{clamped:17.1%}")


if __name__ == "__main__":
    main()
