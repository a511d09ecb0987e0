// The functions of libcurl that Cobble calls.
#pragma once

#include <cobble/result.hpp>

#include <curl/curl.h>

namespace cobble::s3 {

// clang-format off
#define COBBLE_CURL_FUNCTIONS(each)                                                     \
  each(global_init) each(easy_init) each(easy_reset) each(easy_setopt)                  \
  each(easy_getinfo) each(easy_strerror) each(easy_cleanup) each(multi_init)            \
  each(multi_add_handle) each(multi_perform) each(multi_poll) each(multi_info_read)     \
  each(multi_remove_handle) each(multi_cleanup) each(slist_append) each(slist_free_all)
// clang-format on

struct Curl {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared.
#define COBBLE_CURL_DECLARE(name) decltype(::curl_##name)* name = nullptr;
  COBBLE_CURL_FUNCTIONS(COBBLE_CURL_DECLARE)
#undef COBBLE_CURL_DECLARE
};

/// Loads and initialises the library once.
const Result<Curl>& load_curl();

}  // namespace cobble::s3
