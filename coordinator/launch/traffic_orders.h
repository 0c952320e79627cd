/* What one launch of the network's program is told. */
#ifndef FBW_LAUNCH_TRAFFIC_ORDERS_H
#define FBW_LAUNCH_TRAFFIC_ORDERS_H

#include "coordinator/network/meeting.h"

/* Orders for these of the meetings, which are of one rail and sorted by round. The ranks will call
 * each by its place in `all`. */
void fbw_order_meetings(const struct fbw_meetings *all, struct fbw_meeting *const *meetings,
                        size_t count, struct fbw_orders *orders);

/* A roll call of the members of `orders` whose hosts are named. */
void fbw_order_roll_call(const struct fbw_orders *orders, const struct fbw_strings *hosts,
                         struct fbw_orders *roll_call);

#endif
