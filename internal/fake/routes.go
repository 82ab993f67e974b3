package fake

// Route names an operation of the API, for faults and request counts.
type Route string

// The operations that the simulator serves.
const (
	RouteCreateToken       Route = "create token"
	RouteGetApp            Route = "get app"
	RouteConvertManifest   Route = "convert manifest"
	RouteGetHookConfig     Route = "get hook config"
	RouteListDeliveries    Route = "list deliveries"
	RouteGetDelivery       Route = "get delivery"
	RouteRedeliver         Route = "redeliver"
	RouteListInstallations Route = "list installations"
	RouteGetInstallation   Route = "get installation"
	RouteListRepositories  Route = "list repositories"
	RouteGetRepository     Route = "get repository"
	RouteGetPermission     Route = "get permission"
	RouteGetPull           Route = "get pull request"
	RouteListPulls         Route = "list pull requests"
	RouteListCommitPulls   Route = "list a commit's pull requests"
	RouteDownloadTarball   Route = "download tarball"
	RouteCompare           Route = "compare"
	RouteGetTree           Route = "get tree"
	RouteGetBlob           Route = "get blob"
	RouteGetCommit         Route = "get commit"
	RouteFindCommit        Route = "find commit"
	RouteGetRef            Route = "get ref"
	RoutePutContents       Route = "put contents"
	RouteCreateBlob        Route = "create blob"
	RouteCreateTree        Route = "create tree"
	RouteCreateCommit      Route = "create commit"
	RouteUpdateRef         Route = "update ref"
	RouteAddLabels         Route = "add labels"
	RouteRemoveLabel       Route = "remove label"
	RouteListComments      Route = "list comments"
	RouteListReviews       Route = "list reviews"
	RouteGetComment        Route = "get comment"
	RouteCreateComment     Route = "create comment"
	RouteEditComment       Route = "edit comment"
	RouteReact             Route = "react"
	RouteCreateCheck       Route = "create check run"
	RouteUpdateCheck       Route = "update check run"
	RouteGetCheck          Route = "get check run"
	RouteListChecks        Route = "list check runs"
	RouteListAnnotations   Route = "list annotations"
	RouteDispatch          Route = "dispatch"
	RouteListRuns          Route = "list runs"
	RouteListAllRuns       Route = "list all runs"
	RouteGetRun            Route = "get run"
	RouteCancelRun         Route = "cancel run"
	RouteForceCancelRun    Route = "force-cancel run"
	RouteRerun             Route = "re-run failed jobs"
	RouteDownloadLog       Route = "download job log"
	RouteListJobs          Route = "list jobs"
	RouteListArtifacts     Route = "list artifacts"
	RouteDownloadArtifact  Route = "download artifact"
	// RouteUnknown counts the requests that match no operation.
	RouteUnknown Route = "unknown"
)

// The links on the storage host, to which the API redirects. They take faults, and are not counted as requests.
const (
	RouteArtifactLink Route = "artifact's link"
	RouteLogLink      Route = "job log's link"
	RouteTarballLink  Route = "tarball's link"
)

type endpoint struct {
	route        Route
	method, path string
	need         access
	// handle runs under the simulator's lock.
	handle func(*call) (reply, error)
}

// appEndpoints are those that name no repository.
func (g *GitHub) appEndpoints() []endpoint {
	return []endpoint{
		{RouteGetApp, "GET", "/app", asApp, g.getApp},
		{RouteConvertManifest, "POST", "/app-manifests/{code}/conversions", asAnyone, g.convertManifest},

		{RouteGetHookConfig, "GET", "/app/hook/config", asApp, g.getHookConfig},
		{RouteListDeliveries, "GET", "/app/hook/deliveries", asApp, g.listDeliveries},
		{RouteGetDelivery, "GET", "/app/hook/deliveries/{delivery}", asApp, g.getDelivery},
		{RouteRedeliver, "POST", "/app/hook/deliveries/{delivery}/attempts", asApp, g.requestRedelivery},

		{RouteListInstallations, "GET", "/app/installations", asApp, g.listInstallations},
		{RouteGetInstallation, "GET", "/app/installations/{installation}", asApp, g.withInstallation((*GitHub).getInstallation)},
		{RouteCreateToken, "POST", "/app/installations/{installation}/access_tokens", asApp, g.withInstallation((*GitHub).createToken)},
		{RouteListRepositories, "GET", "/installation/repositories", asInstallation, listRepositories},

		{RouteUnknown, "", "/", asAnyone, func(*call) (reply, error) { return reply{}, errNotFound }},
	}
}

func (g *GitHub) repositoryEndpoints() []endpoint {
	repo := "/repos/" + g.fullName()
	return []endpoint{
		{RouteGetInstallation, "GET", repo + "/installation", asApp, g.getRepositoryInstallation},
		{RouteGetRepository, "GET", repo, reads("metadata"), g.getRepository},
		{RouteGetPermission, "GET", repo + "/collaborators/{user}/permission", reads("metadata"), g.getPermission},

		{RouteGetPull, "GET", repo + "/pulls/{number}", reads("pull_requests"), g.getPull},
		{RouteListPulls, "GET", repo + "/pulls", reads("pull_requests"), g.listPulls},
		{RouteListCommitPulls, "GET", repo + "/commits/{ref}/pulls", reads("pull_requests"), g.listCommitPulls},

		{RouteCompare, "GET", repo + "/compare/{range...}", reads("contents"), g.compare},
		{RouteGetTree, "GET", repo + "/git/trees/{ref...}", reads("contents"), g.getTree},
		{RouteGetBlob, "GET", repo + "/git/blobs/{sha}", reads("contents"), g.getBlob},
		{RouteGetCommit, "GET", repo + "/git/commits/{sha}", reads("contents"), g.getCommit},
		{RouteFindCommit, "GET", repo + "/commits/{ref}", reads("contents"), g.findCommit},
		{RouteGetRef, "GET", repo + "/git/ref/{ref...}", reads("contents"), g.getRef},
		{RouteDownloadTarball, "GET", repo + "/tarball/{ref...}", reads("contents"), g.downloadTarball},
		{RoutePutContents, "PUT", repo + "/contents/{path...}", writes("contents"), g.putContents},
		{RouteCreateBlob, "POST", repo + "/git/blobs", writes("contents"), g.createBlob},
		{RouteCreateTree, "POST", repo + "/git/trees", writes("contents"), g.createTree},
		{RouteCreateCommit, "POST", repo + "/git/commits", writes("contents"), g.createCommit},
		{RouteUpdateRef, "PATCH", repo + "/git/refs/{ref...}", writes("contents"), g.updateRef},

		{RouteAddLabels, "POST", repo + "/issues/{number}/labels", writes("pull_requests"), g.addLabels},
		{RouteRemoveLabel, "DELETE", repo + "/issues/{number}/labels/{name}", writes("pull_requests"), g.deleteLabel},

		{RouteListComments, "GET", repo + "/issues/comments", reads("pull_requests"), g.listRepositoryComments},
		// A literal "comments" would conflict with the next pattern.
		{RouteListComments, "GET", repo + "/issues/{number}/{list}", reads("pull_requests"), g.listIssueComments},
		{RouteListReviews, "GET", repo + "/pulls/{number}/reviews", reads("pull_requests"), g.listReviews},
		{RouteListReviews, "GET", repo + "/pulls/{number}/comments", reads("pull_requests"), g.listReviewComments},
		{RouteGetComment, "GET", repo + "/issues/comments/{comment}", reads("pull_requests"), g.getComment},
		{RouteCreateComment, "POST", repo + "/issues/{number}/comments", writes("pull_requests"), g.createComment},
		{RouteEditComment, "PATCH", repo + "/issues/comments/{comment}", writes("pull_requests"), g.updateComment},
		{RouteReact, "POST", repo + "/issues/comments/{comment}/reactions", writes("pull_requests"), g.react},

		{RouteCreateCheck, "POST", repo + "/check-runs", writes("checks"), g.createCheck},
		{RouteUpdateCheck, "PATCH", repo + "/check-runs/{check}", writes("checks"), g.updateCheck},
		{RouteGetCheck, "GET", repo + "/check-runs/{check}", reads("checks"), g.getCheck},
		{RouteListChecks, "GET", repo + "/commits/{ref}/check-runs", reads("checks"), g.listChecks},
		{RouteListAnnotations, "GET", repo + "/check-runs/{check}/annotations", reads("checks"), g.listAnnotations},

		{RouteDispatch, "POST", repo + "/actions/workflows/{workflow}/dispatches", writes("actions"), g.dispatch},
		{RouteListRuns, "GET", repo + "/actions/workflows/{workflow}/runs", reads("actions"), g.listRuns},
		{RouteListAllRuns, "GET", repo + "/actions/runs", reads("actions"), g.listRuns},
		{RouteGetRun, "GET", repo + "/actions/runs/{run}", reads("actions"), g.withRun(g.getRun)},
		{RouteCancelRun, "POST", repo + "/actions/runs/{run}/cancel", writes("actions"), g.withRun(g.requestCancel)},
		{RouteForceCancelRun, "POST", repo + "/actions/runs/{run}/force-cancel", writes("actions"), g.withRun(g.requestForceCancel)},
		{RouteRerun, "POST", repo + "/actions/runs/{run}/rerun-failed-jobs", writes("actions"), g.withRun(g.requestRerun)},
		{RouteListJobs, "GET", repo + "/actions/runs/{run}/jobs", reads("actions"), g.withRun(g.listJobs)},
		{RouteListJobs, "GET", repo + "/actions/runs/{run}/attempts/{attempt}/jobs", reads("actions"), g.withRun(g.listJobs)},
		{RouteDownloadLog, "GET", repo + "/actions/jobs/{job}/logs", reads("actions"), g.downloadLog},
		{RouteListArtifacts, "GET", repo + "/actions/runs/{run}/artifacts", reads("actions"), g.withRun(g.listArtifacts)},
		{RouteDownloadArtifact, "GET", repo + "/actions/artifacts/{artifact}/zip", reads("actions"), g.downloadArtifact},
	}
}
