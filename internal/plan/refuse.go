package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/textfile"
)

// refuseSize names the keys that would make a space smaller.
func refuseSize(s *Space) error {
	free := slices.DeleteFunc(Keys(s.Job), s.Job.States)
	cause := fmt.Sprintf("found more than %d million layouts on %d GPUs, which is the limit; state some of %s", maxLayouts/1_000_000, s.GPUs, strings.Join(free, ", "))
	var example []string
	for _, key := range free {
		if key == job.CPKey || key == job.ETPKey { // which multiply the layouts, and are seldom above 1
			example = append(example, job.ShortName(key)+": 1")
		}
	}
	if len(example) > 0 {
		cause += ", as in parallel: {" + strings.Join(example, ", ") + "}"
	}
	return &textfile.Problem{File: s.Job.File, Cause: cause}
}

// refuse says why no layout fits, and what comes nearest.
func refuse(s *Space, v *Survey) error {
	keys := Keys(s.Job)
	stated := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !s.Job.States(key) })
	if v.Layouts == 0 {
		given, others := "", ""
		if len(stated) > 0 {
			given, others = ", given "+layoutOf(s.Job).describe(stated), "other "
		}
		cause := fmt.Sprintf("no layout keeps the rules on %d GPUs%s; with the defaults for the %slayout keys:", s.GPUs, given, others)
		_, _, why := s.Job.Fit(s.GPUs, s.Device)
		return errors.Join(&textfile.Problem{File: s.Job.File, Cause: cause}, why)
	}
	remedies := []string{"more servers"}
	if len(stated) > 0 {
		remedies = append(remedies, "leaving out "+strings.Join(stated, ", "))
	}
	if s.Job.Attention == job.Unfused {
		remedies = append(remedies, "attention: flash")
	}
	return &textfile.Problem{File: s.Job.File, Cause: fmt.Sprintf("no layout fits in a GPU's %.1f GiB; the smallest of %d needs %.1f GiB, with %s; try %s",
		gpu.GiB(s.Device.MemoryBytes), v.Layouts, gpu.GiB(v.smallest.MemoryBytes), v.smallest.describe(keys), strings.Join(remedies, ", or "))}
}
