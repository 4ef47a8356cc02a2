package model

// Settings maps a path such as logger/level to its value. No path is a parent of another, and
// every segment is a valid XML name.
type Settings map[string]Value

// Value is the content of one configuration element. Exactly one field is set.
type Value struct {
	// Texts holds one entry for each time that the element repeats.
	Texts []string
	// FromEnv names the variable that the server reads the value from.
	FromEnv string
	// Remove cancels an element of an earlier file.
	Remove bool
}

// Text returns a value of one element for each text.
func Text(texts ...string) Value {
	return Value{Texts: texts}
}

// Files maps the names of files in one folder to their content.
type Files map[string]string
