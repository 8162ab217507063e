package seq

import (
	"reflect"
	"testing"
)

// JSON shows the difference between a nil slice and an empty one.
func TestFilter(t *testing.T) {
	even := func(n int) bool { return n%2 == 0 }
	for _, c := range []struct{ items, want []int }{{nil, nil}, {[]int{1}, []int{}}, {[]int{1, 2, 3, 4}, []int{2, 4}}} {
		got := Filter(c.items, even)
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v: got %#v, want %#v", c.items, got, c.want)
		}
		if got = append(got, 9); len(c.items) > 0 && c.items[0] != 1 {
			t.Errorf("the result %v shares memory with the items", got)
		}
	}
	items := make([]int, 100)
	if n := testing.AllocsPerRun(1, func() { Filter(items, func(int) bool { return false }) }); n > 0 {
		t.Errorf("it allocates %v times when nothing matches", n)
	}
}

// The simulator's replies rely on an empty list being [] in JSON, and not null.
func TestMap(t *testing.T) {
	for _, c := range []struct{ items, want []int }{{nil, []int{}}, {[]int{1, 2}, []int{2, 4}}} {
		if got := Map(c.items, func(n int) int { return 2 * n }); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v: got %#v, want %#v", c.items, got, c.want)
		}
	}
}
