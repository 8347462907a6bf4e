# A cluster on AWS for `ray up ray-cluster.yaml`, run from this folder. See docs/clusters.md.
cluster_name: phyloglot
max_workers: 20
idle_timeout_minutes: 5
auth_mode: token  # `ray up` gives the nodes the token in ~/.ray/auth_token

provider:
  type: aws
  region: us-west-2  # that of your bucket
  cache_stopped_nodes: false  # a stopped node would keep recordings on its disk

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: phyloglot
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it runs the study's driver alone
    node_config:
      InstanceType: r6i.2xlarge
      # The shared storage is a bucket. Make two instance profiles first: phyloglot-bucket may read and write it, and
      # phyloglot-head may also use EC2 and pass the other's role.
      IamInstanceProfile: {Name: phyloglot-head}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}}
  cpu:  # ingestion, sweeps and trees
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      InstanceType: m6i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk
      IamInstanceProfile: &bucket {Name: phyloglot-bucket}
  gpu:  # encoding, fine-tuning and tagging
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    docker: {worker_image: rayproject/ray:2.61.0-py311-gpu}
    node_config:
      InstanceType: g6e.2xlarge
      BlockDeviceMappings: *disk
      IamInstanceProfile: *bucket

file_mounts:
  ~/phyloglot: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - pip install --requirement ~/phyloglot/requirements.lock
  - pip install --no-deps --force-reinstall ~/phyloglot
head_setup_commands:
  - pip install "boto3>=1.35,<2"

# The dashboard listens on loopback, and Ray's security group lets in SSH alone. `ray dashboard` opens a tunnel.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
