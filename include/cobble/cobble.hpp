// Everything that a program needs to use Cobble.
#pragma once

#include <cobble/build.hpp>
#include <cobble/client.hpp>
#include <cobble/compare.hpp>
#include <cobble/events.hpp>
#include <cobble/keys.hpp>
#include <cobble/page.hpp>
#include <cobble/pillar.hpp>
#include <cobble/store.hpp>
