# A cluster on AWS for `ray up ray-cluster.yaml`, run from this folder. It has never been launched.
# See docs/clusters.md.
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
  image: rayproject/ray:2.61.0-py314-cpu
  container_name: phyloglot
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it runs the study's driver alone
    node_config:
      InstanceType: r6i.2xlarge
      # AWS's latest Ubuntu 24.04 with Docker and NVIDIA's driver. torch needs driver 580 or later, for CUDA 13.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      # The shared storage is a bucket. Make two instance profiles first: phyloglot-bucket may read and write it, and
      # phyloglot-head may also use EC2, look up the image (ssm:GetParameters) and pass the other's role.
      IamInstanceProfile: {Name: phyloglot-head}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}}
  cpu:  # ingestion, sweeps and trees
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      InstanceType: m6i.4xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk
      IamInstanceProfile: &bucket {Name: phyloglot-bucket}
  gpu:  # encoding, fine-tuning and tagging
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    docker: {worker_image: rayproject/ray:2.61.0-py314-cu130}
    node_config:
      InstanceType: g6e.2xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      IamInstanceProfile: *bucket

file_mounts:
  ~/phyloglot: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:  # Ray's images have uv
  - uv export --project ~/phyloglot --frozen --no-dev --no-emit-project --quiet --output-file /tmp/requirements.txt
  - uv pip install --system --no-deps --requirements /tmp/requirements.txt
  - uv pip install --system --no-deps --reinstall ~/phyloglot
head_setup_commands:
  - uv pip install --system "boto3>=1.35,<2"

# The dashboard listens on loopback, and Ray's security group lets in SSH alone. `ray dashboard` opens a tunnel.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
