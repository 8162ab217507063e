package text

import "testing"

func TestOutsideTextIsTamed(t *testing.T) {
	for _, c := range [][2]string{
		{Printable("a\x1b[2J\n\u202eü'"), `a\x1b[2J\n\u202eü'`},
		{Clip("aüb", 2), "a…"},
		{Clip("ab", 2), "ab"},
		{Some([]string{"a", "b", "c", "d", "e"}), "a, b, c and 2 more"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	if Digest("ab", "c") == Digest("a", "bc") {
		t.Error("the parts of a digest run together")
	}
}
