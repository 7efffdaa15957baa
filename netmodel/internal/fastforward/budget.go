package fastforward

// The forwarder works while all workers wait, so what it costs where it gains
// nothing must be a very small share of a run. Costs are in events of the fabric.
const (
	eventsPerFlow   = 32 // that is followed
	fieldsPerEvent  = 4  // of a snapshot
	eventsPerWindow = 64 // that a search adds
	// A skipped hop is worth less than an event, as the workers would have shared it.
	hopsPerEvent = 8
	// Between surveys the fabric runs from this many to this many times their cost.
	leastRest, mostRest = 2, 256
	// spareNewcomers may be followed after even the smallest survey.
	spareNewcomers = 32
)

// budget spaces the surveys by what the forwarder has cost beyond its gains. It
// goes by counts and not by the clock, so that a run can be repeated.
type budget struct {
	debt       int64
	nextSurvey int64 // in the fabric's events, without the debt
	mostDebt   int64
	newcomers  int64 // that may still be followed
}

func (b *budget) allowsSurvey(events int64) bool {
	return events >= b.nextSurvey+min(max(b.debt, 0), b.mostDebt)
}

func (b *budget) noteSurvey(events, cost int64, flows int) {
	b.nextSurvey, b.mostDebt = events+leastRest*cost, max(mostRest*cost, b.mostDebt/2)
	b.debt = min(max(b.debt, -b.mostDebt)+cost, b.mostDebt)
	b.newcomers = int64(flows) + spareNewcomers
}

// allowsNewcomers books their cost. They may cost as much as the last survey, and
// beyond that what the forwarder has gained.
func (b *budget) allowsNewcomers(count int) bool {
	b.newcomers -= int64(count)
	if b.newcomers < 0 && b.debt+eventsPerFlow*int64(count) > 0 {
		return false
	}
	b.spend(eventsPerFlow * int64(count))
	return true
}

func (b *budget) spend(events int64) { b.debt += events }

// gain takes hops that are skipped, or less than none for those that are given back.
func (b *budget) gain(hops int64) { b.debt -= hops / hopsPerEvent }
