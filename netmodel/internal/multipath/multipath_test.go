package multipath

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
)

func TestHeldAgreesWithAPlainSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var h Held
	for _, reach := range []int{1, 3, 70, 400} {
		h.Reset()
		order, has := make([]int, 1000), make([]bool, 1200)
		for i := range order {
			order[i] = i
			other := max(0, i-random.IntN(reach))
			order[i], order[other] = order[other], order[i]
		}
		for count, number := range order {
			if h.Has(int64(number)) {
				t.Fatalf("%d is held before it has come", number)
			}
			h.Add(int64(number))
			has[number] = true
			missing, first := slices.Index(has, false), random.IntN(1100)
			var bitmap uint64
			for i, held := range has[first : first+64] {
				if held {
					bitmap |= 1 << i
				}
			}
			if h.Missing != int64(missing) || h.Above != int64(count+1-missing) || h.Bitmap(int64(first)) != bitmap {
				t.Fatalf("after %d packets: %+v and %x from %d; want %d missing and %x", count+1, h, h.Bitmap(int64(first)), first, missing, bitmap)
			}
		}
	}
}

func take(e *Entropy, routing config.Routing, random *rand.PCG, count int) (values []uint8) {
	for range count {
		values = append(values, e.Next(routing, random))
	}
	return values
}

func TestSprayingUsesEveryValueInEachPass(t *testing.T) {
	var e Entropy
	random := rand.NewPCG(1, 1)
	first, second := take(&e, config.Spray, random, 64), take(&e, config.Spray, random, 64)
	for i := range uint8(64) {
		if first[i] != first[0]^i || second[i] != second[0]^i || first[0] == second[0] {
			t.Fatalf("the passes are %v and %v", first, second)
		}
	}
}

// Values from 100 are ones that no draw can give.
func TestREPSRecyclesTheLastEightGoodValues(t *testing.T) {
	var e Entropy
	for value := range uint8(10) {
		e.Hear(100+value, true, 0)
		e.Hear(200, false, 0)
	}
	if got := take(&e, config.REPS, rand.NewPCG(1, 1), 9); !slices.Equal(got[:8], []uint8{102, 103, 104, 105, 106, 107, 108, 109}) || got[8] >= 64 {
		t.Errorf("got %v, want 102 to 109 and then a draw", got)
	}
}

func TestREPSFreezesForTenMillisecondsAndThenExplores(t *testing.T) {
	var e Entropy
	random := rand.NewPCG(1, 1)
	drawn := func(count int) bool { return slices.Max(take(&e, config.REPS, random, count)) < 64 }
	e.Hear(100, true, 0)
	e.Hear(101, true, 0)
	take(&e, config.REPS, random, 2)
	e.TimeOut(5)
	e.Hear(0, false, 10*engine.Millisecond+4)
	if got := take(&e, config.REPS, random, 4); !slices.Equal(got, []uint8{101, 100, 101, 100}) {
		t.Errorf("a frozen flow took %v, want its two good values in turn", got)
	}
	e.Hear(102, true, 10*engine.Millisecond+5)
	if !drawn(15) {
		t.Error("a flow that has thawed does not draw")
	}
	e.TimeOut(11 * engine.Millisecond) // too soon to freeze
	if !drawn(1) || e.Next(config.REPS, random) != 102 || !drawn(20) {
		t.Error("after 16 draws, the flow must take the one value heard since the thaw, and then draw")
	}
	var never Entropy
	if never.TimeOut(5); slices.Max(take(&never, config.REPS, random, 20)) == 0 {
		t.Error("a frozen flow that never had a good value does not draw")
	}
}

func TestASecondTimeOutDoesNotProlongAFreezeWhoseEndEmptiesTheQueue(t *testing.T) {
	var e Entropy
	e.Hear(100, true, 0)
	e.TimeOut(0)
	e.TimeOut(9 * engine.Millisecond)
	e.Hear(0, false, 10*engine.Millisecond)
	if got := take(&e, config.REPS, rand.NewPCG(1, 1), 20); slices.Max(got) >= 64 {
		t.Errorf("got %v, want only draws", got)
	}
}
