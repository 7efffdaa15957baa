// Package engine runs a discrete-event model on several cores and gives the
// same result on any number of them. It knows nothing of networks.
//
// A model is a fixed set of logical processes (LPs) that share no mutable
// state. An LP schedules events for itself at any time, and posts events to
// other LPs at least one look-ahead away. All LPs can therefore run the window
// from the earliest pending event to that time plus the look-ahead without
// hearing from each other; posted events change hands between windows.
//
// The events of one LP in one nanosecond run in this order:
//
//  1. posted events, by the LP that posted them and then in the order posted;
//  2. scheduled events, in the order scheduled;
//  3. keyed events, by key, each only when none of the other two kinds is due.
//
// The order uses facts of the model alone, so it depends neither on the
// workers nor on where windows begin and end.
//
// Keeping all of an LP's events in one order is the largest cost of a model
// whose events are small. Such a model can ship parcels instead, which the
// engine hands to the receiving LP in bulk and unsorted, ahead of their time.
// The model then keeps them in order only where that matters.
//
// A model whose mail goes between two sides can have them take turns, with windows
// of twice the length; see Options.Sides.
//
// Every few milliseconds the engine pauses, with all workers stopped. The run of
// windows between two pauses is an epoch.
package engine
