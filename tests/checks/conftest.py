from sample_results import *  # noqa: F403
