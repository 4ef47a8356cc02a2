package model

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is a ClickHouse release.
type Version struct {
	Major, Minor, Patch int
}

var (
	// Oldest is the oldest supported release. An image whose tag tells nothing is taken for it.
	Oldest = Version{Major: 23, Minor: 8}
	// Newest stands for the tags latest and head.
	Newest = Version{Major: 99}

	dotted = regexp.MustCompile(`(\d{1,4})\.(\d{1,4})(?:\.(\d{1,6}))?`)
)

// ParseVersion reads the first dotted number in text.
func ParseVersion(text string) (Version, bool) {
	match := dotted.FindStringSubmatch(text)
	if match == nil {
		return Version{}, false
	}
	var parts [3]int
	for i := range parts {
		parts[i], _ = strconv.Atoi(match[i+1]) // An absent patch is zero.
	}
	return Version{parts[0], parts[1], parts[2]}, true
}

// ImageVersion returns the release that an image's tag promises.
func ImageVersion(image string) Version {
	version, _ := TaggedVersion(image)
	return version
}

// TaggedVersion is ImageVersion, and also reports whether the tag says anything about the release.
func TaggedVersion(image string) (Version, bool) {
	name, _, pinned := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	// A custom image's own numbering, such as v1.2, says nothing about ClickHouse.
	if version, ok := ParseVersion(tag); ok && version.Major >= 18 && version.Major < Newest.Major {
		return version, true
	}
	if !pinned && (tag == "" || strings.HasPrefix(tag, "latest") || strings.HasPrefix(tag, "head")) {
		return Newest, true
	}
	return Oldest, false
}

// AtLeast reports whether v is the given release or a later one.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

// String gives the version as a semantic version.
func (v Version) String() string {
	return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
}
