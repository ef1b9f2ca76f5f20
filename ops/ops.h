// Strew's C++ API.
#pragma once

#include "strew/atomics/formats.h"
#include "strew/ops/context.h"
#include "strew/ops/fetch.h"
#include "strew/ops/gather.h"
#include "strew/ops/gradients.h"
#include "strew/ops/histogram.h"
#include "strew/ops/index.h"
#include "strew/ops/message_gradients.h"
#include "strew/ops/partial_sums.h"
#include "strew/ops/plan.h"
#include "strew/ops/scatter.h"
#include "strew/ops/statistics.h"
#include "strew/ops/status.h"
#include "strew/ops/thread_pool.h"
#include "strew/ops/unique.h"
#include "strew/ops/view.h"
