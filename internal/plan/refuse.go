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
