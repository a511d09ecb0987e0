// ThreadSanitizer calls these at its start. Packaged RocksDB is not instrumented, so its atomics
// are invisible, and every copy that they order would look like a race.

extern "C" const char* __tsan_default_suppressions() { return "race:rocksdb::\n"; }

// A suppression matches only while both stacks are remembered.
extern "C" const char* __tsan_default_options() { return "history_size=7"; }
