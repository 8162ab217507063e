package prepare

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

const (
	// stoppedTime is the longest that headcount stays stopped. It leaves time to start headcount again, because Helm removes the
	// hook's RBAC objects 5 minutes after it creates the Job.
	stoppedTime = 3*time.Minute + 30*time.Second
	restoreTime = 20 * time.Second
	pollTime    = 500 * time.Millisecond
)

// whileStopped stops headcount and calls work. It starts headcount again only if work fails.
//
// It stops headcount by deleting the Deployment. Scaling it to zero would make the hook the owner of the replicas field, and
// Helm's next server-side apply would fail with a conflict.
func (ns namespace) whileStopped(ctx context.Context, work func(context.Context) error) (err error) {
	deployments := ns.client.Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}).Namespace(ns.name)
	running, err := deployments.Get(ctx, appName, metav1.GetOptions{})
	if err == nil {
		defer func() {
			if err != nil {
				ns.log.Info("starting headcount again, on its old store")
				err = errors.Join(err, restore(ctx, deployments, running))
			}
		}()
		err = deployments.Delete(ctx, appName, metav1.DeleteOptions{})
	}
	if ignoreNotFound(err) != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, stoppedTime)
	defer cancel()
	err = wait.PollUntilContextCancel(limited, pollTime, true, func(ctx context.Context) (bool, error) {
		pods, err := ns.core("pods").List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + appName, Limit: 1})
		return err == nil && len(pods.Items) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("headcount's pods did not stop: %w", err)
	}
	return work(limited)
}

// restore creates a Deployment as it was, even if the hook is being stopped.
func restore(ctx context.Context, deployments dynamic.ResourceInterface, was *unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTime)
	defer cancel()
	was.SetResourceVersion("")
	restored, err := deployments.Create(ctx, was, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	// Creating the Deployment made the hook the owner of every field, so restore Helm's managedFields. The update has no
	// resourceVersion, so it cannot conflict with the Deployment controller.
	restored.SetManagedFields(was.GetManagedFields())
	restored.SetResourceVersion("")
	_, err = deployments.Update(ctx, restored, metav1.UpdateOptions{})
	return err
}

// runPod runs a pod to its end, and deletes it so that the volume is free.
func (ns namespace) runPod(ctx context.Context, pod *corev1.Pod) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return err
	}
	created, err := ns.core("pods").Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTime)
		defer cancel()
		_ = ns.core("pods").Delete(ctx, created.GetName(), metav1.DeleteOptions{}) // A pod that has ended frees its volume even if this fails.
	}()
	err = wait.PollUntilContextCancel(ctx, pollTime, true, func(ctx context.Context) (bool, error) {
		if now, err := ns.core("pods").Get(ctx, created.GetName(), metav1.GetOptions{}); err == nil {
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(now.Object, pod) // the API server has checked it
		}
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed, nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("the pod %s was still %s, and its Events say why: %w", pod.Name, pod.Status.Phase, err)
	case pod.Status.Phase == corev1.PodFailed:
		return errors.New(failureMessage(pod))
	}
	return nil
}

func failureMessage(pod *corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		if end := container.State.Terminated; end != nil && end.Message != "" {
			return end.Message
		}
	}
	return fmt.Sprintf("the pod %s failed: %s", pod.Name, pod.Status.Message)
}
