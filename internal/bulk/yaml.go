package bulk

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"headcount.dev/headcount/internal/fault"
)

// maxCopied is how many bytes a file's YAML aliases may expand to. Each value counts as its length plus bytesPerValue.
const maxCopied = 4 << 20

// CheckYAML refuses a file that has too many values for its size, or whose aliases copy too much, with
// fault.TooLarge. Any other error means that it is not YAML.
func CheckYAML(content []byte) error {
	if err := checkDensity(entries(content), len(content)); err != nil {
		return err
	}
	if !bytes.Contains(content, []byte("&")) || !bytes.Contains(content, []byte("*")) {
		return nil // The file has no alias, so it does not need to be parsed twice.
	}
	copies := aliases{sizes: map[*yaml.Node]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); copies.total <= maxCopied; {
		var document yaml.Node // which keeps an alias as a pointer
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		copies.measure(&document)
	}
	return fault.New(fault.TooLarge, "its YAML aliases stand for more than the limit of %d MiB", maxCopied>>20)
}

// entries counts the characters that can begin an entry of a sequence or a mapping.
func entries(content []byte) (count int) {
	for n, c := range content {
		switch c {
		case ',', '[', '{':
			count++
		case '-', ':', '?':
			if n+1 == len(content) || content[n+1] <= ' ' {
				count++
			}
		}
	}
	return count
}

// aliases adds up the sizes that a file's aliases expand to.
type aliases struct {
	sizes map[*yaml.Node]int // of the anchors so far
	total int
}

// measure returns a node's size with its aliases written out.
func (a *aliases) measure(node *yaml.Node) int {
	size := bytesPerValue + len(node.Value)
	if node.Alias != nil && a.total <= maxCopied { // past the limit, the sums could overflow
		size = a.sizes[node.Alias]
		a.total += size
	}
	for _, child := range node.Content {
		size += a.measure(child)
	}
	if node.Anchor != "" {
		a.sizes[node] = size
	}
	return size
}
