// The functions of libpq that Cobble calls.
#pragma once

#include <cobble/result.hpp>

#include <libpq-fe.h>

namespace cobble {

// clang-format off
#define COBBLE_LIBPQ_FUNCTIONS(each)                                                          \
  each(conninfoParse) each(conninfoFree) each(connectdbParams) each(finish) each(status)      \
  each(errorMessage) each(socket) each(setnonblocking) each(setNoticeProcessor)               \
  each(enterPipelineMode) each(pipelineSync) each(sendPrepare) each(sendQueryPrepared)        \
  each(flush) each(consumeInput) each(isBusy) each(getResult) each(resultStatus)              \
  each(resultErrorField) each(ntuples) each(nfields) each(ftype) each(getisnull)              \
  each(getlength) each(getvalue) each(clear)
// clang-format on

struct Libpq {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared.
#define COBBLE_LIBPQ_DECLARE(name) decltype(::PQ##name)* name = nullptr;
  COBBLE_LIBPQ_FUNCTIONS(COBBLE_LIBPQ_DECLARE)
#undef COBBLE_LIBPQ_DECLARE
};

/// Loads the library once.
const Result<Libpq>& load_libpq();

}  // namespace cobble
