// The cases of the comparison. To add one, write its function and list it in main.cpp.
#pragma once

#include "contest.hpp"

namespace cobble::bench {

void in_process_cached(Contest& contest);
void in_process_from_disk(Contest& contest);
void network_cached(Contest& contest);
void network_from_disk(Contest& contest);
void network_small_values(Contest& contest);
void network_open_loop(Contest& contest);
void clients(Contest& contest);
void select_passages(Contest& contest);
void select_long_query(Contest& contest);
void score_in_process(Contest& contest);
void overload(Contest& contest);
void resident_memory(Contest& contest);
void import_pages(Contest& contest);
void ingest(Contest& contest);
void reads_during_ingest(Contest& contest);
void overwrites(Contest& contest);
void durable_writes(Contest& contest);
void one_key_writes(Contest& contest);
void many_keys(Contest& contest);
void cluster_routing(Contest& contest);
void cluster_faults(Contest& contest);
void cluster_hedges(Contest& contest);
void pillar_load(Contest& contest);
void pillar_serving(Contest& contest);
void events_beside_postgres(Contest& contest);
void wide_id(Contest& contest);
void hot_id(Contest& contest);

}  // namespace cobble::bench
