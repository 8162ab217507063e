// Package bench measures speed and cost. The rows that count calls run with every test; those that
// take time need the tag bench, and only report.
package bench
