// Package scale measures the operator at sizes that no lab can run: the API server and its
// controllers are real, and nodes and servers are simulated.
package scale
