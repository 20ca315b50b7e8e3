/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which events a stopped recorder lost, why, and what would help. */
#ifndef EVRING_CLI_RUN_LOSS_REPORT_H
#define EVRING_CLI_RUN_LOSS_REPORT_H

#include "args/plan.h"

void cli_explain_loss(const struct evring_recorder *recorder, const struct cli_plan *plan);

#endif
