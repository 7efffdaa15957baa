package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/textfile"
)

// refuse says why no layout fits, and what comes nearest.
func refuse(s *Space, v *Survey) error {
	keys := Keys(s.Job)
	stated := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !s.Job.States(key) })
	if v.Layouts == 0 {
		cause := fmt.Sprintf("no layout keeps the rules on %d GPUs", s.GPUs)
		if len(stated) > 0 {
			cause += ", given " + layoutOf(s.Job).describe(stated)
		}
		_, _, why := s.Job.Fit(s.GPUs, s.Device)
		return errors.Join(&textfile.Problem{File: s.Job.File, Cause: cause + "; with the defaults for the other layout keys:"}, why)
	}
	const gib = 1 << 30
	remedies := []string{"more servers"}
	if len(stated) > 0 {
		remedies = append(remedies, "leaving out "+strings.Join(stated, ", "))
	}
	if s.Job.Attention == job.Unfused {
		remedies = append(remedies, "attention: flash")
	}
	return &textfile.Problem{File: s.Job.File, Cause: fmt.Sprintf("no layout fits in a GPU's %.1f GiB; the smallest of %d needs %.1f GiB, with %s; try %s",
		float64(s.Device.MemoryBytes)/gib, v.Layouts, float64(v.smallest.MemoryBytes)/gib, v.smallest.describe(keys), strings.Join(remedies, ", or "))}
}
