package match

import "testing"

// action posts a receive for a waiter, or without one delivers. A receive that
// it should complete is named by its waiter.
type action struct {
	waiter    string
	bytes     int64
	completes string
}

func TestReceivesCountBytes(t *testing.T) {
	for name, c := range map[string]struct {
		actions []action
		missing int64
		keys    int
	}{
		"data after its receive":  {actions: []action{{"a", 100, ""}, {"", 100, "a"}}},
		"data before its receive": {actions: []action{{"", 100, ""}, {"a", 100, "a"}}},
		"short, after":            {actions: []action{{"a", 100, ""}, {"", 99, ""}}, missing: 1, keys: 1},
		"short, before":           {actions: []action{{"", 60, ""}, {"a", 100, ""}}, missing: 40, keys: 1},
		"in parts":                {actions: []action{{"", 30, ""}, {"", 30, ""}, {"a", 100, ""}, {"", 39, ""}, {"", 1, "a"}}},
		"beyond, after":           {actions: []action{{"a", 100, ""}, {"", 150, "a"}, {"b", 50, "b"}}},
		"beyond, before":          {actions: []action{{"", 150, ""}, {"a", 100, "a"}, {"b", 60, ""}}, missing: 10, keys: 1},
		"surplus stays":           {actions: []action{{"a", 100, ""}, {"", 101, "a"}}, keys: 1},
		"a second post":           {actions: []action{{"a", 100, ""}, {"b", 1, ""}, {"", 99, ""}, {"", 1, "a"}}},
		"no bytes, after":         {actions: []action{{"a", 0, ""}, {"", 0, "a"}}},
		"no bytes, before":        {actions: []action{{"", 0, ""}, {"a", 0, "a"}}},
	} {
		table, key := New[string](1), Key{From: 1, To: 2, Tag: 3}
		for i, a := range c.actions {
			var completed string
			if a.waiter == "" {
				completed, _ = table.Deliver(key, a.bytes)
			} else if table.Post(key, a.bytes, a.waiter) {
				completed = a.waiter
			}
			if completed != a.completes {
				t.Errorf("%s: action %d completes %q, want %q", name, i, completed, a.completes)
			}
		}
		var missing int64
		table.Posted(func(_ Key, bytes int64, _ string) { missing += bytes })
		if keys := table.entries.Size(); missing != c.missing || keys != c.keys {
			t.Errorf("%s: %d bytes are missing and %d keys left, want %d and %d", name, missing, keys, c.missing, c.keys)
		}
	}
}

func TestEveryPartOfAKeyCounts(t *testing.T) {
	table, key := New[string](1), Key{From: 1, To: 2, Tag: 3}
	table.Post(key, 8, "a")
	for _, other := range []Key{{0, 2, 3}, {1, 0, 3}, {1, 2, 0}, {2, 1, 3}} {
		if _, complete := table.Deliver(other, 8); complete {
			t.Errorf("%+v completes the receive of %+v", other, key)
		}
	}
	if waiter, complete := table.Deliver(key, 8); waiter != "a" || !complete {
		t.Errorf("got %q, %v", waiter, complete)
	}
}
