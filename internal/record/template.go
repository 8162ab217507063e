package record

import (
	"maps"
	"reflect"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
)

const (
	templateLife = 24 * time.Hour
	// warnedTemplateLife lets a warning end soon after its cause, such as a size that Azure has stopped restricting.
	warnedTemplateLife = time.Hour
	badTemplateLife    = 5 * time.Minute
)

// WantsTemplate reports whether a reading of this set should bring a template.
func (r *Record) WantsTemplate(env pool.Env, set pool.Set) bool {
	if _, err := pool.BoundsOf(env.Policy, set); err != nil || (!env.Scaling && !env.Preview) || set.Excluded || set.Manager != "" {
		return false
	}
	if set.Agent.Unread && r.Template != nil {
		return false
	}
	life := templateLife
	switch {
	// A controller's template also comes from objects that nothing watches, so its warnings may have passed.
	case r.Template == nil || r.Template.Error != "" || (set.Replaces && len(r.Template.Warnings) > 0):
		life = badTemplateLife
	case len(r.Template.Warnings) > 0:
		life = warnedTemplateLife
	}
	return !buildsAlike(r.Set, set) || env.Age(r.TemplateAt) >= life
}

// FallbackTemplate is what to store when no template could be had: nil, to keep one that still fits.
func (r *Record) FallbackTemplate(set pool.Set, err error) *api.Template {
	if r.Template != nil && r.Template.Error == "" && r.Set.Shape.Size == set.Shape.Size {
		return nil
	}
	return &api.Template{Error: text.Clip(err.Error(), 400)}
}

// takeTemplate stores a new template, if there is one, and retires one that does not fit the set. It must come before r.Set changes.
func (r *Record) takeTemplate(env pool.Env, set pool.Set, template *api.Template) {
	if set.Excluded || set.UID != r.Set.UID {
		r.Template, r.Lesson = nil, nodes.Lesson{}
	} else if r.Set.ID != "" && !bootsAlike(r.Set.Shape, set.Shape) {
		r.Lesson = nodes.Lesson{After: env.Now}
	}
	if !buildsAlike(r.Set, set) {
		r.TemplateAt = time.Time{}
	}
	if template != nil {
		r.Lesson.Retemplate(env, r.Template, template)
		r.Template, r.TemplateAt = template, env.Now
	}
}

// learn lets the pool's Nodes add to its template, if it has one.
func (r *Record) learn(env pool.Env, census nodes.Census) {
	if r.Template != nil && r.Template.Error == "" {
		r.Lesson.Learn(env, r.Template, &r.Inventory, &r.Matching, census)
	}
}

// NextNode is the template as callers see it. It is put together each time, so a changed setting applies at once.
func (r *Record) NextNode(env pool.Env) *api.Template {
	return env.WithoutStartupTaints(r.Lesson.Over(env, r.Template))
}

// bootsAlike reports whether what was learnt of a set's Nodes holds for its next. An older build stored no image.
func bootsAlike(before, now pool.Shape) bool {
	return strings.EqualFold(before.Size, now.Size) && before.OS == now.OS && before.DiskGB == now.DiskGB && (before.Image == "" || before.Image == now.Image)
}

// buildsAlike reports whether two looks at a set give the same template.
func buildsAlike(a, b pool.Set) bool {
	return reflect.DeepEqual(a.Shape, b.Shape) && maps.Equal(a.Tags, b.Tags) && reflect.DeepEqual(a.Agent.Node, b.Agent.Node)
}
