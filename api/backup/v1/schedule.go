package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ScheduleLabel holds, on a backup, the name of the schedule whose retention applies to it.
const ScheduleLabel = "hearth-operator.github.io/schedule"

// ClickHouseBackupSchedule makes backups at set times, and removes old ones.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chbs
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name goes into a label, so it may have 63 characters at most"
// +kubebuilder:printcolumn:name="installation",type=string,JSONPath=`.spec.installation`
// +kubebuilder:printcolumn:name="schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="last-good",type=date,JSONPath=`.status.lastGoodTime`
// +kubebuilder:printcolumn:name="next",type=string,JSONPath=`.status.nextRunTime`
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClickHouseBackupSchedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// When to back up what, and for how long to keep it.
	// +required
	Spec ScheduleSpec `json:"spec"`
	// What it has done, and does next.
	// +kubebuilder:default={observedGeneration:-1}
	Status ScheduleStatus `json:"status,omitzero"`
}

// ClickHouseBackupScheduleList is a list of ClickHouseBackupSchedule.
//
// +kubebuilder:object:root=true
type ClickHouseBackupScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClickHouseBackupSchedule `json:"items"`
}

// ScheduleSpec describes a series of backups.
type ScheduleSpec struct {
	// Five cron fields, such as "0 3 * * *", or one of @hourly, @daily, @weekly, @monthly and @yearly.
	// +required
	Schedule string `json:"schedule"`
	// A name such as Europe/Berlin. Default: UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// Stops both backups and retention.
	Suspend        bool `json:"suspend,omitempty"`
	BackupTemplate `json:",inline"`
	// How many incremental backups follow each full one. Default: 0.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=200
	Incrementals int `json:"incrementals,omitempty"`
	// Which backups stay. The others are deleted with their data, whatever deletionPolicy says. Default: all stay.
	Keep *Keep `json:"keep,omitempty"`
}

// Keep chooses the good backups that stay. With both fields, one that meets either stays.
//
// +kubebuilder:validation:MinProperties=1
type Keep struct {
	// So many of the newest.
	// +kubebuilder:validation:Minimum=1
	Last int `json:"last,omitempty"`
	// Those younger than this, such as 30d.
	Age Duration `json:"age,omitempty"`
}

// ScheduleStatus is the state of a schedule.
type ScheduleStatus struct {
	Report `json:",inline"`
	// The scheduled time of the last run.
	LastRunTime *metav1.Time `json:"lastRunTime,omitempty"`
	// The scheduled time of the next.
	NextRunTime *metav1.Time `json:"nextRunTime,omitempty"`
	// The newest backup that completed.
	LastGoodBackup string `json:"lastGoodBackup,omitempty"`
	// When that one began.
	LastGoodTime *metav1.Time `json:"lastGoodTime,omitempty"`
	// When two runs will have passed since it ended, or since the schedule was made.
	OverdueTime *metav1.Time `json:"overdueTime,omitempty"`
}
