#pragma once

#define FORCED included
