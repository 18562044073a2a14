"""The coordinator's own CPU time for a 360 x 180 table, by the number of sites.

python -m scripts.coordinator_benchmark [FILE]
"""

import cProfile
import pstats
import time

import fedvis_app
from scripts.points import load_points, points_parser, write_table


def main() -> None:
    options = points_parser(__doc__).parse_args()
    points, rows = load_points(options), []
    for sites in (3, 10, 30, 100):
        frames = points.deal(sites)
        with cProfile.Profile(time.thread_time) as profile:
            fedvis_app.run(points.spec(), frames)
        spent = pstats.Stats(profile).get_stats_profile().func_profiles
        # The local Grid calls the sites, so their time lies within the coordinator's.
        seconds = spent["coordinate"].cumtime - spent["send_and_receive"].cumtime
        rows.append({"sites": sites, "seconds": round(seconds, 3)})
        print(rows[-1], flush=True)
    write_table(options.out / f"benchmark-{points.name}-coordinator.csv", rows)


if __name__ == "__main__":
    main()
