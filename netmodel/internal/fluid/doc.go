// Package fluid is the network of flows: a message is a fluid on the path that its packets
// would take, and package fairshare gives it its rate.
//
// A flow's work is counted in whole packets, and a link's capacity in packets a
// nanosecond, so headers and rounding come out as they do for packets. What does not
// depend on other flows is worked out once: the peak that the window allows, and the time
// from the last bit's leaving the narrowest link until the last ACK is back.
//
// Each server's site solves its own NVLinks. The other links belong to regions, each an LP.
// A region begins as one switch's links, and absorbs any other that one of its flows needs.
// Its clock runs ahead of the sites', so that it can tell them of an end at the very time.
// That spends the send latency, in three equal leads:
//
//   - one for the mail from the site,
//   - one for the interlude, which joins regions if the flow needs that, and
//   - one for the mail back.
//
// Where the send latency is shorter than a link's delay, all such flows start later by the
// difference, the shift. Their ends make up for it, so only Sent is late.
package fluid
