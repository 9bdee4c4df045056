from kosumi.app.go.mogo.cluster import cluster_team as cluster_team
