package sim

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const permissionsPath = "/providers/microsoft.authorization/permissions"

// Role is an assignment of actions, which may have wildcards, on a scope and all below it.
type Role struct {
	Scope      string   `json:"-"` // empty for everything
	Actions    []string `json:"actions"`
	NotActions []string `json:"notActions"`
}

// Front sits in front of the simulator, as Resource Manager does in front of its providers. It checks and lists the caller's
// roles, and handles the writes that only verify-azure makes.
type Front struct {
	azure *Azure

	mu    sync.Mutex
	roles []Role
}

// NewFront returns a Front whose caller may do anything but these actions.
func NewFront(azure *Azure, without ...string) *Front {
	return &Front{azure: azure, roles: []Role{{Actions: []string{"*"}, NotActions: without}}}
}

// Assign replaces the caller's roles.
func (f *Front) Assign(roles ...Role) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.roles = roles
}

// ServeHTTP implements http.Handler.
func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rep, answered := f.answer(r)
	if !answered {
		f.azure.ServeHTTP(w, r)
		return
	}
	rep.setHeader("Content-Type", "application/json; charset=utf-8")
	rep.writeTo(w)
}

func (f *Front) answer(r *http.Request) (_ reply, answered bool) {
	roles := f.rolesOn(r.URL.Path)
	for _, action := range actionsOf(r) {
		if !allows(roles, action) {
			return failure(http.StatusForbidden, "AuthorizationFailed",
				"The client does not have authorization to perform action '"+action+"' over scope '"+r.URL.Path+"' or the scope is invalid."), true
		}
	}
	if r.Method == http.MethodGet && strings.HasSuffix(strings.ToLower(r.URL.Path), permissionsPath) {
		return jsonReply(http.StatusOK, list[Role]{Value: roles}), true
	}
	if refusal, refused := f.refuseLinks(r); refused {
		return refusal, true
	}
	return f.write(r)
}

func allows(roles []Role, action string) bool {
	return slices.ContainsFunc(roles, func(role Role) bool { return anyCovers(role.Actions, action) && !anyCovers(role.NotActions, action) })
}

func (f *Front) rolesOn(path string) []Role {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(append([]Role{}, f.roles...), func(role Role) bool {
		return !strings.HasPrefix(strings.ToLower(path)+"/", strings.ToLower(role.Scope)+"/")
	})
}

func anyCovers(patterns []string, action string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		covered, _ := regexp.MatchString("(?i)^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", action)
		return covered
	})
}

// actionsOf returns the RBAC actions that a request needs. Like Resource Manager, it joins the last provider in the path, the
// resource types below it, and a verb.
func actionsOf(r *http.Request) []string {
	const providers = "/providers/"
	at := strings.LastIndex(r.URL.Path, providers)
	if at < 0 {
		return nil
	}
	parts := strings.Split(r.URL.Path[at+len(providers):], "/")
	action := parts[0]
	for n := 1; n < len(parts); n += 2 {
		action += "/" + parts[n]
	}
	switch {
	case r.Method == http.MethodPost:
		return []string{action + "/action"}
	case r.Method == http.MethodDelete:
		return []string{action + "/delete"}
	case r.Method != http.MethodGet:
		return []string{action + "/write"}
	case strings.EqualFold(r.URL.Query().Get("$expand"), "instanceView"):
		// Azure may ask for less; the shipped role is made for the worse case.
		return []string{action + "/read", action + "/instanceView/read"}
	}
	return []string{action + "/read"}
}
