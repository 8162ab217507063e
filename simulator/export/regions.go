package export

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"headcount.dev/headcount/internal/seq"
)

// Azure adds regions every year, so a region is recognized by the form of its name: a geography and a direction.
const (
	direction = `(north|south|east|west|central)+`
	geography = `(us|europe|asia|india|uk|uae|australia|austria|belgium|brazil|canada|chile|china|denmark|finland|france|germany|greece|` +
		`indonesia|israel|italy|japan|jioindia|korea|kuwait|malaysia|mexico|newzealand|norway|poland|qatar|saudiarabia|southafrica|` +
		`spain|sweden|switzerland|taiwan|thailand|usdod)`
	regionForm = `^(` + direction + geography + `|` + geography + direction + `|usgov(arizona|texas|virginia))\d?(euap)?$`

	// mostRegionWords is for such a name as "South Central US 2".
	mostRegionWords = 4
)

// regionsNamed returns the regions in a file's name or, if that has none, in the nearest of its folders that has any.
func regionsNamed(path string, places []place) []string {
	form := regexp.MustCompile(regionForm)
	isRegion := func(word string) bool {
		return form.MatchString(word) || slices.ContainsFunc(places, func(p place) bool { return p.region == word })
	}
	for _, name := range slices.Backward(strings.Split(filepath.ToSlash(strings.ToLower(path)), "/")) {
		words := strings.FieldsFunc(name, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
		if regions := seq.Filter(words, isRegion); len(regions) > 0 {
			return regions
		}
		// The longest comes first, so that "East US 2" does not pass for eastus.
		for length := mostRegionWords; length > 1; length-- {
			if regions := seq.Filter(joined(words, length), isRegion); len(regions) > 0 {
				return regions
			}
		}
	}
	return nil
}

// joined returns each run of so many words as one word.
func joined(words []string, length int) (runs []string) {
	for start := 0; start+length <= len(words); start++ {
		runs = append(runs, strings.Join(words[start:start+length], ""))
	}
	return runs
}
