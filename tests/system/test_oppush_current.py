"""Some of oppush's tests again, on the current ClickHouse of test_fleet_current.py."""

import pytest
from test_fleet_current import engine, fleet  # noqa: F401
from test_oppush import box, ready, recorder  # noqa: F401
from test_oppush import (  # noqa: F401
    test_a_name_arrives_without_any_count,
    test_a_segment_larger_than_an_insert_needs_little_of_the_server,
    test_a_wrong_clock_loses_nothing,
    test_any_bytes_stay_data,
    test_compaction_between_pushes_changes_no_label,
    test_compaction_between_pushes_doubles_nothing,
    test_expiry_deletes_old_days_for_good_and_keeps_names,
    test_the_manuals_examples_give_the_right_sums,
)

pytestmark = pytest.mark.long
